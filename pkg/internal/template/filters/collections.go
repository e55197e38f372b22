package filters

import (
	"strings"

	"github.com/fleetpipe/fleetpipe/pkg/internal/template/jinja"
)

// collection holds what we have of one collection, and the names of what else it has.
type collection struct {
	name           string
	filters, tests table
	unsupported    string
}

func collections() []collection {
	return []collection{
		{
			name:        "ansible.utils",
			filters:     merged(ipaddrFilters(), ipmathFilters(), macFilters()),
			tests:       ipTests(),
			unsupported: "consolidate fact_diff from_xml get_path index_of param_list_compare resolvable to_paths to_xml validate",
		},
		{
			name:    "community.general",
			filters: merged(generalFilters(), listMergeFilters(), durationFilters(), configFilters()),
			unsupported: "a_module ansible_type fqdn_valid hashids_decode hashids_encode jc json_diff json_patch " +
				"json_patch_recipe reveal_ansible_type to_prettytable to_toml",
		},
		{name: "ansible.netcommon", unsupported: "comp_type5 hash_salt parse_cli parse_cli_textfsm parse_xml type5_pw vlan_parser"},
		{name: "community.crypto", unsupported: "gpg_fingerprint openssl_csr_info openssl_privatekey_info split_pem x509_certificate_info"},
		{name: "google.cloud", unsupported: "gcp_kms_decrypt gcp_kms_encrypt"},
		{name: "kubernetes.core", unsupported: "k8s_config_resource_name"},
	}
}

func (c collection) addTo(library jinja.Library) {
	add := func(to, functions table) {
		for name, f := range functions {
			to[c.name+"."+name], library.Elsewhere[name] = f, c.name
		}
	}
	add(library.Filters, c.filters)
	add(library.Tests, c.tests)
	for name := range strings.FieldsSeq(c.unsupported) {
		library.Elsewhere[name] = c.name
	}
}
