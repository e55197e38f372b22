package payload

import "fmt"

// Playbooks test a result's msg, so these phrases are interface: each is what Ansible registers,
// or the part of it that conditions look for. The launcher has those that come from a host.
const (
	// Skipped tasks.
	belowVerbosity = "Verbosity threshold not met."
	createsExists  = "%s exists, matching creates option"
	removesAbsent  = "%s does not exist, matching removes option"
	noCheckFetch   = "check mode not (yet) supported for this module"
	noCheckScript  = "Check mode is not supported for this task."
	noCheckURI     = "This action (uri) does not support check mode."

	// Arguments.
	unsupported     = "Unsupported parameters for (%s) module: %s"
	invalidOptions  = "Invalid options for %s: %s"
	noFreeText      = "%s does not support raw params"
	noAsync         = "This action (%s) does not support async."
	exclusive       = "parameters are mutually exclusive: %s"
	missing         = "missing required arguments: %s"
	needsOneOf      = "one of the following is required: %s"
	needsSource     = "src (or content) is required"
	needsDest       = "dest is required"
	needsBoth       = "src and dest are required"
	needsArchive    = "src (or content) and dest are required"
	needsFacts      = "No key/value pairs provided"
	twoSources      = "src and content are mutually exclusive"
	contentToFolder = "can not use content with a dir as dest"
	templateState   = "'state' cannot be specified on a template"
	badNewline      = "newline_sequence needs to be one of: %s"
	badFetchPath    = "Invalid type supplied for %s option, it must be a string"
	badName         = "Invalid variable name %s"
	badCondition    = "Error while evaluating conditional: %w"
	badForm         = "body must be mapping, cannot be type %s"
	noManager       = "Could not find a matching action for the %q package manager."

	// Files.
	notFound       = "Could not find or access %s"
	notFolder      = "Source (%s) is not a directory"
	fetchToFolder  = "dest is an existing directory"
	fetchTraversal = "Detected directory traversal"
)

// refusal returns the error that a phrase words. Unlike our own, it may start with a capital.
func refusal(phrase string, details ...any) error {
	return fmt.Errorf(phrase, details...)
}
