package playaction

// The short names of the actions that steer a play. The loader and the scheduler carry them out.
const (
	ImportPlaybook = "import_playbook"
	ImportRole     = "import_role"
	ImportTasks    = "import_tasks"
	IncludeRole    = "include_role"
	IncludeTasks   = "include_tasks"
	Meta           = "meta"
)

// IsImport reports whether an action brings in tasks when the play is loaded.
func IsImport(action string) bool { return action == ImportTasks || action == ImportRole }

// IsInclude reports whether an action brings in tasks while the play runs.
func IsInclude(action string) bool { return action == IncludeTasks || action == IncludeRole }

// What a meta task may ask for.
const (
	ClearFacts       = "clear_facts"
	ClearHostErrors  = "clear_host_errors"
	EndBatch         = "end_batch"
	EndHost          = "end_host"
	EndPlay          = "end_play"
	EndRole          = "end_role"
	FlushHandlers    = "flush_handlers"
	Noop             = "noop"
	RefreshInventory = "refresh_inventory"
	ResetConnection  = "reset_connection"
)

// MetaRequests lists them all.
var MetaRequests = []string{
	ClearFacts, ClearHostErrors, EndBatch, EndHost, EndPlay, EndRole, FlushHandlers, Noop, RefreshInventory, ResetConnection,
}
