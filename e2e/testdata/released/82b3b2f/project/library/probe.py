#!/usr/bin/python
import os

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"word": {"type": "str"}}, supports_check_mode=True)
said = [module.params["word"], module.check_mode, os.environ.get("COLOUR")]
module.exit_json(changed=True, said=said, ansible_facts={"probed": module.params["word"]})
