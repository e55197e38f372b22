package shelljob

import (
	"context"

	"github.com/fleetpipe/fleetpipe/pkg/internal/shquote"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/link"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/reply"
)

// scriptMark is in the arguments of every sh that runs a script.
const scriptMark = "fleetpipe_script"

// sweep kills the process groups of the other sessions that this connection's server process
// started for this very connection, unless they are scripts, agents, or itself.
// It needs Linux's /proc.
const sweep = `[ -n "$SSH_CONNECTION" ] || exit; ` +
	"for s in `grep -ls \"^PPid:[[:space:]]*$PPID$\" /proc/[0-9]*/status`; do p=${s%/status}; " +
	`grep -qs -e ` + scriptMark + ` -e ` + agent.Mark + ` $p/cmdline && continue; ` +
	`tr '\0' '\n' <$p/environ | grep -qxF "SSH_CONNECTION=$SSH_CONNECTION" && kill -9 -${p#/proc/}; done`

// KillBare ends every bare command on an SSH link, as far as it can. OpenSSH does not pass on
// signals for root, and a bare command has not told us its process id.
func KillBare(l link.Link) {
	ctx, cancel := context.WithTimeout(context.Background(), reply.KillGrace)
	defer cancel()
	process, err := l.Start(ctx, link.Command{Line: shquote.Script(sweep)})
	if err != nil {
		return
	}
	defer process.Close()
	_, _ = collect(ctx, process, taps{}, func(<-chan struct{}) {}) // the commands' own sessions tell whether it worked
}
