limits: {hard: "{{ n + 1 }}"}
