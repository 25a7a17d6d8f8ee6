// Package nginx embeds the edge's nginx configuration.
package nginx

import _ "embed"

// ConfigTemplate is a text/template, which worker/internal/role/edge executes.
//
//go:embed nginx.conf
var ConfigTemplate string
