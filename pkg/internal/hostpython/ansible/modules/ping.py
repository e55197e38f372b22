"""Show that the host can run a module."""

from ansible.module_utils.basic import AnsibleModule

if __name__ == "__main__":
    module = AnsibleModule({"data": {"default": "pong"}}, supports_check_mode=True)
    if module.params["data"] == "crash":
        raise RuntimeError("boom")
    module.exit_json(ping=module.params["data"])
