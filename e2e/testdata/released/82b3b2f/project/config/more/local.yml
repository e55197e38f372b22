host-cache: false
