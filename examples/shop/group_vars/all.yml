domain: shop.example.com
fqdn: "{{ inventory_hostname }}.{{ domain }}"
db_url: "postgres://{{ hostvars[groups.db[0]].fqdn }}/shop"
