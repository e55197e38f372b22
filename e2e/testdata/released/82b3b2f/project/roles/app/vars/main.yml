banner: "{{ role_word }} on {{ port }}"
