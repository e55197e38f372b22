- name: Fill the package lists
  command: {cmd: apt-get update, creates: /var/lib/apt/lists/*InRelease}
- name: Keep them fresh
  apt: {update_cache: true, cache_valid_time: 86400}
- name: Install the packages
  package: {name: "{{ web_packages }}"}
- name: Add the sites' owner
  user: {name: "{{ web_user }}", system: true, shell: /usr/sbin/nologin}
- name: Make the sites' folders
  file: {path: "/srv/{{ item }}", state: directory, owner: "{{ web_user }}", mode: "0755"}
  loop: "{{ web_sites | list }}"
- name: Configure the sites
  template: {src: site.conf.j2, dest: "/etc/nginx/conf.d/{{ item.key }}.conf", mode: "0644"}
  loop: "{{ web_sites | dict2items }}"
  notify: Reload nginx
- name: Remove the default site
  file: {path: /etc/nginx/sites-enabled/default, state: absent}
  notify: Reload nginx
- name: Set the number of workers
  lineinfile: {path: /etc/nginx/nginx.conf, regexp: ^worker_processes, line: worker_processes 1;}
  notify: Reload nginx
- name: Clear old uploads nightly
  cron: {name: uploads, special_time: daily, user: "{{ web_user }}", job: find /srv -name '*.part' -delete}
- name: Check the configuration
  command: nginx -t
  changed_when: false
- name: Run the services
  service: {name: "{{ item }}", state: started, enabled: true}
  loop: [nginx, cron]
