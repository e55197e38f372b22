package remote

import (
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/record"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
)

// heldAccounts keeps idle interpreters out of the way of usermod and userdel, which refuse an account that has a process.
//
// There is no telling which job runs those, or which inventory hosts are one machine. So the interpreters of a become
// user last only while every job of the Pool, on any host, is for that user. Root and the login user need no such
// care: under Ansible too, they always have a process.
type heldAccounts struct {
	mu     sync.Mutex
	user   string // of the latest job
	agents map[*agent.Agent]bool
}

// heldAccount returns the account that a job's interpreter would hold, or "".
func heldAccount(job *record.Job) string {
	if !access.IsEnabled(job.Become) || job.Become.User == "root" {
		return ""
	}
	return job.Become.User
}

// switchTo ends the idle interpreters of any other account, and waits until they are gone.
func (h *heldAccounts) switchTo(user string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if user == h.user {
		return
	}
	var quitting sync.WaitGroup
	for a := range h.agents {
		quitting.Go(a.Quit)
	}
	quitting.Wait()
	h.user, h.agents = user, map[*agent.Agent]bool{}
}

// afterJob notes an interpreter that has finished a job, or ends it if another account's job has begun meanwhile.
func (h *heldAccounts) afterJob(user string, a *agent.Agent) {
	if user == "" {
		return
	}
	h.mu.Lock()
	stays := user == h.user
	if stays {
		h.agents[a] = true
	}
	h.mu.Unlock()
	if !stays {
		a.Quit()
	}
}
