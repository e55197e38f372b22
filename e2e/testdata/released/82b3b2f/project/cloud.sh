#!/bin/sh
echo '{"cloud": {"hosts": ["yew"], "vars": {"n": 4}}, "_meta": {"hostvars": {}}}'
