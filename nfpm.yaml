# The .deb that scripts/release builds, from inside the unpacked archive of one architecture.
name: fleetpipe
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The fleetpipe maintainers
homepage: https://github.com/fleetpipe/fleetpipe
description: |-
  Ansible's engine as small Unix filters
  Reads an Ansible project unchanged, prints its inventory and variables as
  JSON Lines, and runs its modules and playbooks over SSH.
suggests: [ansible-core, openssh-client]
contents:
  - {src: bin/*, dst: /usr/bin/}
  - {src: share, dst: /usr/share, type: tree}
