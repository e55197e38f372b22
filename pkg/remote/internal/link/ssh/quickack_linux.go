package ssh

import (
	"net"

	"golang.org/x/sys/unix"
)

// acknowledgeNow sends the TCP acknowledgement that the kernel would put off for 40 ms.
func acknowledgeNow(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		// A failure only costs the time that this would save.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	}
}
