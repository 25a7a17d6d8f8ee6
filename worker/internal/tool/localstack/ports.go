package localstack

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Free ports lie below the kernel's ephemeral range, so that no outgoing connection takes one
// while its server restarts, and between RabbitMQ's 15672 and 25672.
const (
	firstFreePort = 16000
	freePortCount = 9000
	portAttempts  = 500
)

const loopback = "127.0.0.1"

// reservations keeps the sockets of ReserveFreePort from the garbage collector, which would close them.
var reservations sync.Map

// ReserveFreePort returns an unused loopback port. No other caller on this machine gets the same port until
// this process exits.
func ReserveFreePort() (int, error) {
	for range portAttempts {
		port := firstFreePort + rand.IntN(freePortCount)
		// An abstract socket is a machine-wide lock that needs no file and no cleaning up.
		reservation, err := net.ListenPacket("unixgram", fmt.Sprintf("@seckill-port-%d", port))
		if err != nil {
			continue
		}
		if checkPortFree(FormatAddress(port)) != nil {
			reservation.Close()
			continue
		}
		reservations.Store(port, reservation)
		return port, nil
	}
	return 0, errors.New("found no free port on " + loopback)
}

// FormatAddress returns host:port for a port on the loopback interface.
func FormatAddress(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func checkPortFree(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}
