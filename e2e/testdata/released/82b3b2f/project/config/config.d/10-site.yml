task-timeout: 90
