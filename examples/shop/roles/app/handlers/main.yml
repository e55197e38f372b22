- name: Restart
  command: echo restarting {{ url }}
