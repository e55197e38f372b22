timeout: 20
remote-exec:
  max-idle: 5
include: more/*.yml
