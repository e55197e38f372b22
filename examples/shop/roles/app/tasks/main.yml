- name: Make the directory
  file:
    path: "{{ app_dir }}"
    state: directory

- name: Write the configuration
  template:
    src: app.conf.j2
    dest: "{{ app_dir }}/app.conf"
  notify: Restart
