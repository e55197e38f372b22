- hosts: web
  gather_facts: false
  vars: {role_word: app}
  roles: [app]
  tasks:
    - {debug: {msg: "{{ item }}"}, loop: [1], loop_control: {label: one}}
    - {command: "false", ignore_errors: true, delegate_to: elm}
    - block: [{fail: {msg: meant}}]
      rescue: [{debug: {msg: "{{ banner }}"}}]
