package daemon_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/fleetpipe/fleetpipe/pkg/daemon"
	"github.com/fleetpipe/fleetpipe/pkg/remote"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "daemon.sock")

	server, err := daemon.Listen(daemon.Options{Socket: socket})
	if err != nil {
		log.Print(err)
		return
	}
	stopped := make(chan error)
	go func() { stopped <- server.Serve(context.Background()) }()

	executor, err := daemon.Dial(socket, remote.Options{})
	if err != nil { // there is no daemon to use
		executor = remote.NewRunner(remote.Options{})
	}
	status, _ := daemon.Query(socket)
	fmt.Println("clients:", status.Clients)

	fmt.Println(executor.Close(), daemon.Stop(socket), <-stopped)
	// Output:
	// clients: 1
	// <nil> <nil> <nil>
}
