//go:build !linux

package ssh

import "net"

// acknowledgeNow does nothing, since only Linux lets a program hurry an acknowledgement.
func acknowledgeNow(net.Conn) {}
