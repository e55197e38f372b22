# The work of "bench role". It really changes its host, which must be a disposable one.
- name: Set up a web server
  hosts: machine
  become: true
  roles: [web]
