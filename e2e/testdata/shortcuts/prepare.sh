# Gives a disposable host two small repositories in place of Debian's, and a way back to that state.
mkdir -p /srv/{stable,extra} /srv/saved
cd /srv
native=$(dpkg --print-architecture)

# package REPOSITORY NAME VERSION ARCHITECTURE [FIELD...]
package() {
  rm -rf build && mkdir -p build/DEBIAN build/etc
  printf '%s\n' "Package: $2" "Version: $3" "Architecture: $4" "Maintainer: none" "Description: none" "${@:5}" \
    >build/DEBIAN/control
  echo "$2" >"build/etc/$2-$4.conf"
  echo "/etc/$2-$4.conf" >build/DEBIAN/conffiles
  local deb=$2_${3#*:}_$4.deb
  dpkg-deb -b build "$1/$deb" >/dev/null
  # As in Debian, the list has the last word on a section.
  { sed 's/^Section: .*/Section: listed/' build/DEBIAN/control
    printf '%s\n' "Filename: ./$deb" "Size: $(stat -c%s "$1/$deb")" "SHA256: $(sha256sum <"$1/$deb" | cut -c-64)" ""
  } >>"$1/Packages"
}
package stable plain 1:1.0-1 "$native" "Section: own"
package stable old 1.0 all "Section: own"
package extra old 2.0 all "Section: own"
package stable g++-tool 1.0 all "Section: own" "Provides: virtual"
package stable other 1.0 all "Section: own"
package stable no-section 1.0 all
for architecture in "$native" s390x; do
  package stable both 1.0 "$architecture" "Section: own" "Multi-Arch: same"
done
mkdir unlisted && package unlisted local 1.0 all "Section: own"
package unlisted other 1.0 all "Section: rebuilt" "Installed-Size: 7"

for repository in stable extra; do
  printf '%s\n' "Origin: The $repository one, Inc." "Suite: $repository" "Date: $(date -Ru)" SHA256: \
    " $(sha256sum <$repository/Packages | cut -c-64) $(stat -c%s $repository/Packages) Packages" >$repository/Release
  echo "deb [trusted=yes] copy:/srv/$repository ./"
done >/etc/apt/sources.list
apt-get update -qq
apt-get install -qq plain old=1.0 g++-tool >/dev/null
touch -d '-1 hour' /var/lib/apt/lists

# Each costly step leaves a file.
cat >>/usr/lib/python3/dist-packages/apt/__init__.py <<'PYTHON'
open("/run/seen/library", "w").close()
def seen_open(cache, progress=None, real=Cache.open):
    if apt_pkg.config.find("Dir::Cache::pkgcache"):
        open("/run/seen/cache", "w").close()
    real(cache, progress)
Cache.open = seen_open
PYTHON
mv /usr/bin/apt-mark /usr/lib/apt-mark
printf '#!/bin/sh\ntouch /run/seen/mark\nexec /usr/lib/apt-mark "$@"\n' >/usr/bin/apt-mark
chmod +x /usr/bin/apt-mark
install -d -m 777 /run/seen

tar -cf saved/state.tar -C / etc/apt var/lib/apt var/lib/dpkg usr/bin/apt-mark
cat >/usr/local/bin/reset-packages <<'SCRIPT'
#!/bin/sh
[ ! -f /run/holder ] || { kill "$(cat /run/holder)"; rm /run/holder; }
rm -rf /etc/apt /var/lib/apt /var/lib/dpkg /var/cache/apt/*.bin /var/cache/apt/archives/*.deb /usr/local/sbin/apt-mark
tar -xf /srv/saved/state.tar -C /
SCRIPT
cat >/usr/local/bin/set-status <<'SCRIPT'
#!/bin/sh
sed -i "/^Package: $1\$/,/^Status/s/^Status:.*/Status: $2/" /var/lib/dpkg/status
SCRIPT
cat >/usr/local/bin/hold-lock <<'SCRIPT'
#!/usr/bin/python3
import fcntl, os, time
ready, done = os.pipe()
if os.fork() == 0:
    os.setsid()
    locks = [open(path, "w") for path in ("/var/lib/dpkg/lock", "/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock")]
    for lock in locks:
        fcntl.lockf(lock, fcntl.LOCK_EX)
    with open("/run/holder", "w") as file:
        print(os.getpid(), file=file)
    for fd in 1, 2, done:
        os.close(fd)
    time.sleep(600)
os.close(done)
os.read(ready, 1)
SCRIPT
chmod +x /usr/local/bin/*
