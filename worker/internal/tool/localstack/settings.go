package localstack

import (
	"crypto/rand"
	"encoding/base64"
	"os"
	"regexp"
	"strings"
)

const settingPrefix = "SECKILL_"

// Settings are SECKILL_* environment variables, by their full names.
type Settings map[string]string

// ReadEnvironment returns this process's settings. An empty one counts as not set.
func ReadEnvironment() Settings {
	settings := Settings{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, settingPrefix) && value != "" {
			settings[name] = value
		}
	}
	return settings
}

// NewSecrets returns a new value for each secret that the roles cannot start without.
func NewSecrets() Settings {
	return Settings{
		"SECKILL_ADMIN_TOKEN":   newSecret(),
		"SECKILL_BUYER_SECRET":  newSecret(),
		"SECKILL_INTAKE_SECRET": newSecret(),
	}
}

func newSecret() string { return rand.Text() + rand.Text() }

// NewWebhookSecret returns a secret in the Standard Webhooks format.
func NewWebhookSecret() string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(newSecret()))
}

var (
	unquotedValuePattern = regexp.MustCompile(`^[\w@%+=:,./-]*$`)
	quotedEscapes        = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`")
)

// formatAsShell writes the named settings as lines that both a shell and a dotenv library read.
func (s Settings) formatAsShell(names ...string) []byte {
	var lines []byte
	for _, name := range names {
		value := s[name]
		if !unquotedValuePattern.MatchString(value) {
			value = `"` + quotedEscapes.Replace(value) + `"`
		}
		lines = append(lines, name+"="+value+"\n"...)
	}
	return lines
}
