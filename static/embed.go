// Package static embeds the HTML, CSS and JavaScript sources.
package static

import "embed"

// Sale contains the sale page's sources, under the directory "sale".
//
//go:embed sale
var Sale embed.FS

// Console contains the operator console's sources, under the directory "console".
//
//go:embed console
var Console embed.FS
