package remote

import (
	"sync"

	"github.com/fleetpipe/fleetpipe/pkg/internal/access"
	"github.com/fleetpipe/fleetpipe/pkg/remote/internal/agent"
)

// hold is what an idle interpreter keeps others from changing: usermod and userdel refuse an account that has a
// process, and umount a directory that is some process's root.
//
// Root and the login user need no such care: under Ansible too, they always have a process.
type hold struct {
	account string
	dir     bool
}

func holdOf(p *preparedJob) hold {
	h := hold{dir: p.driver.Traits().HoldsDir}
	if as := p.job.Become; access.IsEnabled(as) && as.User != "root" {
		h.account = as.User
	}
	return h
}

// holders keeps idle interpreters out of the way. There is no telling which job would mind them, or which inventory
// hosts are one machine. So those with a hold last only while every job of the Pool, on any host, has the same one.
type holders struct {
	mu     sync.Mutex
	hold   hold // of the latest job
	agents map[*agent.Agent]bool
}

// switchTo ends the idle interpreters that have any other hold, and waits until they are gone.
func (h *holders) switchTo(next hold) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if next == h.hold {
		return
	}
	var quitting sync.WaitGroup
	for a := range h.agents {
		quitting.Go(a.Quit)
	}
	quitting.Wait()
	h.hold, h.agents = next, map[*agent.Agent]bool{}
}

// afterJob notes an interpreter that has finished a job, or ends it if a job with another hold has begun meanwhile.
func (h *holders) afterJob(its hold, a *agent.Agent) {
	if its == (hold{}) {
		return
	}
	h.mu.Lock()
	stays := its == h.hold
	if stays {
		h.agents[a] = true
	}
	h.mu.Unlock()
	if !stays {
		a.Quit()
	}
}
