# Changes how one logs in and becomes, and writes what the tasks after each change saw to the file "seen".
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - user: {name: "{{ item }}", shell: /bin/sh}
      loop: [app, gone, moved, scripted]
    - {command: id, become_user: app}
    - {command: id, become: false}

    - shell: echo 'export TOOL=first; . ~/.extra' >/home/ann/home/h001/.bashrc
    - {command: id, become: false}
    - shell: echo 'TOOL=second' >/home/ann/home/h001/.extra
    - {shell: echo $TOOL, become: false, register: startup}

    - command: mount -t tmpfs none /home/ann/home/h001
    - {shell: test -e .extra && echo old || echo new, become: false, register: mounted}
    - command: umount -l /home/ann/home/h001

    - group: {name: media}
    - user: {name: app, groups: media}
    - copy: {dest: /etc/security/limits.d/app.conf, content: "app - nofile 777\n"}
    - {shell: id -Gn; ulimit -n, become_user: app, register: limits}
    - copy: {dest: /etc/app.env, content: "APP_ENV=staging\n"}
    - lineinfile: {path: /etc/sudoers, line: "Defaults env_file=/etc/app.env, umask=0027"}
    - {shell: echo $APP_ENV; umask, become_user: app, register: sudoers}
    - {shell: echo APP_ENV=production >/etc/app.env}
    - {shell: echo $APP_ENV; umask, register: env_file}

    - {command: id, become_user: gone}
    - {user: {name: gone, state: absent}, register: removed}
    - {command: id, become_user: moved}
    - {user: {name: moved, home: /home/elsewhere, move_home: true, uid: 4444}, register: moved}
    - {stat: {path: /}, become_user: scripted}
    - {raw: userdel scripted}

    - lineinfile: {path: /etc/app.env, line: "V{{ item }}=", backup: true}
      loop: [1, 2, 3]
    - {shell: ls /etc/app.env.*~ | wc -l, register: backups}

    - {command: id, become_user: app}
    - copy: {dest: /etc/sudoers, content: "ann ALL=(ALL) ALL\n"}
    - {command: id, register: as_root, ignore_errors: true}
    - {command: id, become_user: app, register: as_app, ignore_errors: true}

    - copy:
        dest: "{{ playbook_dir }}/seen"
        content: |
          start-up files: {{ startup.stdout }}
          home after a mount: {{ mounted.stdout }}
          groups and limits: {{ limits.stdout_lines }}
          sudoers: {{ sudoers.stdout_lines }}
          env_file, as root: {{ env_file.stdout_lines }}
          removed and moved: {{ removed is changed }} {{ moved is changed }}
          backups: {{ backups.stdout }}
          locked out of root and app: {{ as_root is failed }} {{ as_app is failed }}
      become: false
      delegate_to: localhost
