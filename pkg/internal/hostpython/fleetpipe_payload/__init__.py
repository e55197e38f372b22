"""What fleetpipe adds to a zip of Ansible modules: a launcher, and the host's half of some actions."""
