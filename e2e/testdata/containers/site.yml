- name: Set up
  hosts: box
  vars: {app: "{{ base }}/app"}
  tasks:
    - file: {path: "{{ app }}", state: directory, mode: "0750"}
    - copy: {src: large, dest: "{{ app }}/large", mode: "0600"}
    - copy: {content: "python {{ ansible_facts.python.version.major }}\n", dest: "{{ app }}/conf"}
      notify: reload
    - lineinfile: {path: "{{ app }}/conf", line: "{{ item }}"}
      loop: [one, two, one]
  handlers:
    - name: reload
      command: cat {{ app }}/conf

- name: Check
  hosts: box
  gather_facts: false
  become: true
  tasks:
    - shell: echo $GREETING; id -u; exit 3
      environment: {GREETING: hello}
      ignore_errors: true
    - raw: cksum <{{ base }}/app/large
    - script: report.sh 'a b'
    - slurp: {src: "{{ base }}/app/conf"}
    - fetch: {src: "{{ base }}/app/large", dest: fetched, flat: true}
    - command: sleep 600
      timeout: 1
      ignore_errors: true
    - ping:
