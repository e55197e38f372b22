- name: Deploy the shop
  hosts: web
  gather_facts: false
  roles: [app]
