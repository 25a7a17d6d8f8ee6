package wire

import (
	"fmt"
	"slices"
)

// minServerVersions has the oldest supported major and minor version of each server.
var minServerVersions = map[string][]int{
	"Redis":    {7, 0}, // script flags, and BITCOUNT by bit
	"MySQL":    {8, 0},
	"MariaDB":  {10, 11},
	"RabbitMQ": {3, 10}, // at-least-once dead-lettering
}

// CheckServerVersion returns an error if version, such as "7.0.15", is older than the server's minimum.
// It accepts a version that does not start with MAJOR.MINOR, since a proxy may hide the real one.
func CheckServerVersion(server, version string) error {
	var major, minor int
	parsedCount, _ := fmt.Sscanf(version, "%d.%d", &major, &minor)
	minimum := minServerVersions[server]
	if parsedCount == 2 && slices.Compare([]int{major, minor}, minimum) < 0 {
		return &ServerVersionError{Server: server, Version: version}
	}
	return nil
}

// ServerVersionError means that a server is older than the minimum.
type ServerVersionError struct{ Server, Version string }

func (e *ServerVersionError) Error() string {
	minimum := minServerVersions[e.Server]
	return fmt.Sprintf("%s is version %s, but Seckill needs %d.%d or later", e.Server, e.Version, minimum[0], minimum[1])
}
