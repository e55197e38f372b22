port: 8080
app_dir: "{{ playbook_dir }}/out/{{ inventory_hostname }}"
url: "http://{{ fqdn }}:{{ port }}"
