package relay

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"syscall"
)

// socketID and socketQuery are inet_diag_sockid and inet_diag_req_v2, in sock_diag(7).
type socketID struct {
	LocalPort, RemotePort [2]byte
	Local, Remote         [16]byte
	Interface             uint32
	Cookie                int64
}

type socketQuery struct {
	Header           syscall.NlMsghdr
	Family, Protocol uint8
	_                [6]byte
	ID               socketID
}

type socketReply struct {
	Header syscall.NlMsghdr
	_      [4]byte
	_      socketID
	_      [4]uint32
	Inode  uint32
}

const (
	diagnoseByFamily = 20
	anyCookie        = -1
)

// RemoteSocket returns the name that /proc/PID/fd gives to the far end of a loopback connection. It
// asks the kernel for that one socket, since listing /proc/net/tcp on a busy machine takes longer than
// a handshake may.
func RemoteSocket(conn net.Conn) (string, error) {
	far, near := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	query := socketQuery{Family: syscall.AF_INET, Protocol: syscall.IPPROTO_TCP, ID: socketID{Cookie: anyCookie}}
	query.Header = syscall.NlMsghdr{Len: uint32(binary.Size(query)), Type: diagnoseByFamily, Flags: syscall.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(query.ID.LocalPort[:], uint16(far.Port))
	binary.BigEndian.PutUint16(query.ID.RemotePort[:], uint16(near.Port))
	copy(query.ID.Local[:], far.IP.To4())
	copy(query.ID.Remote[:], near.IP.To4())

	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return "", err
	}
	kernel := os.NewFile(uintptr(fd), "sock_diag")
	defer kernel.Close()
	if err := binary.Write(kernel, binary.NativeEndian, query); err != nil {
		return "", err
	}
	var answer socketReply
	message := make([]byte, binary.Size(answer)) // One read, since a refusal is shorter.
	if _, err := kernel.Read(message); err != nil {
		return "", err
	}
	if _, err := binary.Decode(message, binary.NativeEndian, &answer); err != nil {
		return "", err
	}
	if answer.Header.Type != diagnoseByFamily {
		return "", fmt.Errorf("no socket is at %v", far)
	}
	return fmt.Sprintf("socket:[%d]", answer.Inode), nil
}
