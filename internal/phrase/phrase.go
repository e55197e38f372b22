// Package phrase holds the short texts of results that playbooks match on. They are interface: each
// is what Ansible registers, or the part of it that conditions look for. Unlike our own messages
// they may start with a capital. The launcher has those that come from a host.
package phrase

import "fmt"

// Errorf returns the error that a phrase words.
func Errorf(phrase string, details ...any) error {
	return fmt.Errorf(phrase, details...)
}

// NoTraceback is what Ansible registers as "exception" for every failure, unless told to keep tracebacks.
const NoTraceback = "(traceback unavailable)"

// The phrases, by where they arise.
const (
	// Skipped tasks.
	BelowVerbosity = "Verbosity threshold not met."
	CreatesExists  = "%s exists, matching creates option"
	RemovesAbsent  = "%s does not exist, matching removes option"
	NoCheckFetch   = "check mode not (yet) supported for this module"
	NoCheckScript  = "Check mode is not supported for this task."
	NoCheckURI     = "This action (uri) does not support check mode."

	// Arguments.
	Unsupported       = "Unsupported parameters for (%s) module: %s"
	InvalidOptions    = "Invalid options for %s: %s"
	NoFreeText        = "%s does not support raw params"
	NoAsync           = "This action (%s) does not support async."
	Exclusive         = "parameters are mutually exclusive: %s"
	Missing           = "missing required arguments: %s"
	NeedsOneOf        = "one of the following is required: %s"
	NeedsSource       = "src (or content) is required"
	NeedsDest         = "dest is required"
	NeedsBoth         = "src and dest are required"
	NeedsArchive      = "src (or content) and dest are required"
	NeedsFacts        = "No key/value pairs provided"
	TwoSources        = "src and content are mutually exclusive"
	ContentToDir      = "can not use content with a dir as dest"
	TemplateState     = "'state' cannot be specified on a template"
	BadNewline        = "newline_sequence needs to be one of: %s"
	BadFetchPath      = "Invalid type supplied for %s option, it must be a string"
	BadName           = "Invalid variable name %s"
	BadCondition      = "Error while evaluating conditional"
	BadForm           = "body must be mapping, cannot be type %s"
	NoManager         = "Could not find a matching action for the %q package manager."
	ArgumentsNeedDict = "the template must resolve to a 'dict', not '%s'"
	NoJobID           = "No job id was returned by the async task"
	NotAnOption       = "%s is not a valid option"
	NotBool           = "not a valid boolean"
	NotText           = "is not a string and conversion is not allowed"
	NotList           = "'%s' option must be a list"

	// Files.
	NotFound       = "Could not find or access %s"
	NotDir         = "Source (%s) is not a directory"
	FetchToDir     = "dest is an existing directory"
	FetchTraversal = "Detected directory traversal"

	// Tasks.
	TaskFailed     = "Task failed"
	Unexplained    = "Task failed: Action failed: Unknown error."
	TimedOut       = "Task failed: Timed out after %v second(s)."
	BadKeyword     = "Error processing keyword '%s'"
	BadKeywordType = "The value %s could not be converted to '%s'"
	BadArguments   = "Finalization of task args failed"
	BadTimeout     = "Timeout %d is invalid"
	EmptyDelegate  = "Empty hostname produced from delegate_to: %q"
	FalseCondition = "Conditional result was False"

	// Become.
	NoPassword    = "Missing %s password"
	WrongPassword = "Incorrect %s password"

	// Loops.
	NoItems       = "No items in the list"
	LoopNeedsList = "The `loop` value must resolve to a 'list', not '%s'."
	AllCompleted  = "All items completed"
	SomeFailed    = "One or more items failed"
	AllSkipped    = "All items skipped"

	// Actions.
	NeedsHost       = "name, host or hostname needs to be provided"
	NeedsKey        = "the 'key' param is required when using group_by"
	SpecPassed      = "The arg spec validation passed"
	SpecFailed      = "Validation of arguments failed:\n"
	FileAndDir      = "You are mixing file only and dir only arguments; these are incompatible"
	NoFile          = "Could not find file"
	StatsNeedDict   = "The 'data' option needs to be a dictionary/hash"
	NotOmitted      = "could not be omitted"
	AssertFailed    = "Assertion failed"
	AssertPassed    = "All assertions passed"
	FailedOnRequest = "Failed as requested from task"

	// Templates.
	PluginFailed = "The %s plugin '%s' failed: %v"
	NotBoolean   = "Conditionals must have a boolean result"
	Untrusted    = "untrusted template or expression"
	NoElement    = "%s object has no element %s"
	NotIterable  = "'%s' object is not iterable"
	NoSeparator  = "Missing key-value separator"

	// Filters and tests.
	EmptyVersion      = "the version value cannot be empty"
	EmptyOtherVersion = "the version to compare against cannot be empty"
	NoFallback        = "cannot fall back"
	OnlyNumbers       = "can only be used on numbers"
	BadSize           = "failed on bad input"
	BadURLPart        = "unknown URL component"
	BadMatchType      = "Invalid match_type specified."
	BadHashScheme     = "%q is not in the list of supported schemes"
	BadDuplicates     = "duplicates parameter to rekey_on_member has unknown value"
	NoCollection      = "Type is not a valid list, set, or dict"
	ItemNotDict       = "List item is not a valid dict"
	KeyNotFound       = "%s was not found"
	KeyNotUnique      = "%s is not unique, cannot convert to dict"

	// Lookups.
	NoFirstFound     = "No file was found when using first_found."
	InvalidValue     = "%s has an invalid value"
	NoSuchFile       = "No such file or directory"
	NoSearchKey      = "Search key is required but was not found"
	NoINIKey         = "No key to look up was provided"
	NoSection        = "No section %q"
	RepeatedOption   = "Duplicate option in %s"
	NoVariable       = "No variable named '%s' was found"
	BadVariableType  = "Variable name must be 'str' not '%s'"
	BadPatternType   = "Invalid setting identifier"
	BadPattern       = "Unable to use %q"
	NeedsDict        = "lookup plugin expects a dictionary"
	NeedsElements    = "with_%s requires at least one element in each list"
	BadSequence      = "unrecognized arguments to with_sequence: %s"
	BadFormat        = "bad formatting string: %s"
	NeedsEnd         = "must specify count or end in with_sequence"
	TwoEnds          = "can't specify both count and end in with_sequence"
	CountsDown       = "to count backwards make stride negative"
	CountsUp         = "to count forward don't make stride negative"
	SubelementCount  = "expects a list of two or three"
	SubelementTypes  = "first a dict or a list, second a string"
	SubelementFlags  = "the optional third item must be a dict"
	SubelementKey    = "could not find '%s' key in iterated item"
	SubelementTarget = "%s should point to a %s"

	// Modules and their output.
	NoInterpreter       = "The module interpreter '%s' was not found."
	NoUtility           = "Could not find imported module support code for %s"
	NoUtilityCollection = "unable to locate collection %s"
	BadResult           = "Module result deserialization failed: "
	JunkAfterJSON       = "Module invocation had junk after the JSON data: "
	NoJSONStart         = "No start of json char found"
	NoJSONEnd           = "No end of json char found"
)
