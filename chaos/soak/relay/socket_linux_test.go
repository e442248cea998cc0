package relay

import (
	"fmt"
	"net"
	"os"
	"testing"
)

func TestTheOtherEndIsTheSocketThatDialled(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer dialled.Close()
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer accepted.Close()
	file, err := dialled.(*net.TCPConn).File()
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	want, _ := os.Readlink(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	if got, err := RemoteSocket(accepted); err != nil || got != want {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}
