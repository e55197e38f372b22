- hosts: all
  gather_facts: false
  tasks:
    - name: Announce
      debug:
        msg: listening on {{ port }}
