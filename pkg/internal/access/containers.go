package access

import "github.com/fleetpipe/fleetpipe/pkg/record"

func dockerOptions(c *record.Connection) []option {
	o := &c.Options
	return []option{
		shellType(c),
		{field: &c.Host, vars: "ansible_host ansible_docker_host"},
		{field: &c.User, vars: "ansible_ssh_user ansible_user ansible_docker_user"},
		{field: &c.Timeout, vars: "ansible_docker_timeout", settings: "ANSIBLE_DOCKER_TIMEOUT ANSIBLE_TIMEOUT docker_connection.timeout"},
		{field: entry{o, "docker_extra_args", asText}, vars: "ansible_docker_extra_args", settings: "docker_connection.extra_cli_args"},
		{field: entry{o, "extra_env", asMapping}, vars: "ansible_docker_extra_env", isSecret: true},
		{field: entry{o, "working_dir", asText}, vars: "ansible_docker_working_dir", settings: "ANSIBLE_DOCKER_WORKING_DIR docker_connection.working_dir"},
		{field: entry{o, "privileged", asFlag}, vars: "ansible_docker_privileged", settings: "ANSIBLE_DOCKER_PRIVILEGED docker_connection.privileged"},
	}
}

func podmanOptions(c *record.Connection) []option {
	o := &c.Options
	return []option{
		shellType(c),
		{field: &c.Host, vars: addressVariables + " ansible_podman_host"},
		{field: &c.User, vars: "ansible_ssh_user ansible_user"},
		{field: entry{o, "podman_executable", asText}, vars: "ansible_podman_executable", settings: "ANSIBLE_PODMAN_EXECUTABLE defaults.podman_executable"},
		{field: entry{o, "podman_extra_args", asText}, vars: "ansible_podman_extra_args", settings: "ANSIBLE_PODMAN_EXTRA_ARGS defaults.podman_extra_args"},
		{field: entry{o, "extra_env_vars", asMapping}, vars: "ansible_podman_extra_env", isSecret: true},
		{field: entry{o, "working_directory", asText}, vars: "ansible_podman_working_directory"},
		{
			field: entry{o, "container_timeout", asText}, vars: "ansible_podman_timeout", settings: "ANSIBLE_PODMAN_TIMEOUT defaults.podman_timeout",
			accepted: []string{"0"}, instead: "use the timeout keyword or --task-timeout",
		},
		{
			field: entry{o, "privilege_escalation_method", asText}, vars: "ansible_podman_privilege_escalation",
			accepted: []string{"auto", "none"}, instead: "use become",
		},
	}
}

func kubectlOptions(c *record.Connection) []option {
	o := &c.Options
	return []option{
		shellType(c),
		{field: &c.Host, vars: addressVariables},
		{field: &c.User, vars: userVariables}, // kubectl cannot choose one, but become is skipped for it
		{field: entry{o, "kubectl_pod", asText}, vars: "ansible_kubectl_pod", settings: "K8S_AUTH_POD"},
		{field: entry{o, "kubectl_container", asText}, vars: "ansible_kubectl_container", settings: "K8S_AUTH_CONTAINER"},
		{field: entry{o, "kubectl_namespace", asText}, vars: "ansible_kubectl_namespace", settings: "K8S_AUTH_NAMESPACE"},
		{field: entry{o, "kubectl_extra_args", asText}, vars: "ansible_kubectl_extra_args", settings: "K8S_AUTH_EXTRA_ARGS"},
		{field: entry{o, "kubectl_local_env_vars", asMapping}, vars: "ansible_kubectl_local_env_vars", isSecret: true},
		{
			field: entry{o, "kubectl_kubeconfig", asMapping}, vars: "ansible_kubectl_kubeconfig ansible_kubectl_config",
			settings: "K8S_AUTH_KUBECONFIG", isSecret: true,
		},
		{field: entry{o, "kubectl_context", asText}, vars: "ansible_kubectl_context", settings: "K8S_AUTH_CONTEXT"},
		{field: entry{o, "kubectl_host", asText}, vars: "ansible_kubectl_host ansible_kubectl_server", settings: "K8S_AUTH_SERVER K8S_AUTH_HOST"},
		{field: entry{o, "kubectl_username", asText}, vars: "ansible_kubectl_username ansible_kubectl_user", settings: "K8S_AUTH_USERNAME"},
		{field: entry{o, "kubectl_password", asText}, vars: "ansible_kubectl_password", settings: "K8S_AUTH_PASSWORD", isSecret: true},
		{
			field: entry{o, "kubectl_token", asText}, vars: "ansible_kubectl_token ansible_kubectl_api_key",
			settings: "K8S_AUTH_API_KEY K8S_AUTH_TOKEN", isSecret: true,
		},
		{field: entry{o, "client_cert", asText}, vars: "ansible_kubectl_cert_file ansible_kubectl_client_cert", settings: "K8S_AUTH_CERT_FILE"},
		{field: entry{o, "client_key", asText}, vars: "ansible_kubectl_key_file ansible_kubectl_client_key", settings: "K8S_AUTH_KEY_FILE"},
		{field: entry{o, "ca_cert", asText}, vars: "ansible_kubectl_ssl_ca_cert ansible_kubectl_ca_cert", settings: "K8S_AUTH_SSL_CA_CERT"},
		{field: entry{o, "validate_certs", asFlag}, vars: "ansible_kubectl_verify_ssl ansible_kubectl_validate_certs", settings: "K8S_AUTH_VERIFY_SSL"},
	}
}

func chrootOptions(c *record.Connection) []option {
	o := &c.Options
	return []option{
		{field: &c.Host, vars: addressVariables},
		{field: entry{o, "executable", asText}, vars: "ansible_executable", settings: shellSettings},
		{field: entry{o, "chroot_exe", asText}, vars: "ansible_chroot_exe", settings: "ANSIBLE_CHROOT_EXE chroot_connection.exe"},
		{
			field: entry{o, "disable_root_check", asFlag}, vars: "ansible_chroot_disable_root_check",
			settings: "ANSIBLE_CHROOT_DISABLE_ROOT_CHECK chroot_connection.disable_root_check",
		},
	}
}
