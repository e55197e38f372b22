# Runs ./command on a machine of its own. Call it as root, in new mount and pid namespaces.
# /etc is a copy, and /home/ann/hosts.ini names an SSH host whose login, ann, may use sudo.
set -eu
test $$ = 1
for folder in /run /home /var/log /var/mail; do mount -t tmpfs -o mode=755 none $folder; done
cp -a /etc /run/etc
mount --bind /run/etc /etc
install -m 755 fleet /run/fleet
umask 022
useradd --no-create-home --home-dir /home/ann/home/h001 --shell /bin/bash --password '*' ann
install -d -o ann /home/ann
printf '%s\n' 'Defaults !fqdn, !syslog, secure_path=/usr/sbin:/usr/bin:/sbin:/bin' 'ann,root ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
printf '%s required %s\n' auth pam_deny.so account pam_permit.so session pam_limits.so >/etc/pam.d/sudo
(cd / && PATH=/usr/bin:/bin setpriv --reuid ann --regid ann --groups tty /run/fleet up /home/ann 1)
. ./command
