package cli

import (
	"context"
	"fmt"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/service/page"
)

func init() {
	registerCommand("site", groupSales, "Write a sale's page to a directory, for a CDN.", &siteCommand{})
}

type siteCommand struct {
	Sale      string `arg:"" help:"The sale's id."`
	Directory string `arg:"" name:"dir" type:"path" help:"Directory for index.html and assets/; created if missing."`

	EdgeURL             string `name:"edge-url" env:"SECKILL_EDGE_URL" placeholder:"URL"`
	adminClientSettings `embed:""`
}

func (*siteCommand) Help() string {
	return `The page calls the edge's buyer API, so the edge's SECKILL_CORS_ORIGINS must include the page's origin.

Example:

    seckill site drop ./public --edge-url https://sale.example.com`
}

func (c *siteCommand) Run(ctx context.Context) error {
	client, err := c.newAdminClient()
	if err != nil {
		return err
	}
	edgeURL, err := c.resolveURL("SECKILL_EDGE_URL", c.EdgeURL)
	if err != nil {
		return err
	}
	view, err := client.GetSale(ctx, c.Sale)
	if err != nil {
		return classifyError(err)
	}
	s := &sale.Sale{ID: view.ID, Revision: view.Revision, Document: view.ToDocument()}
	paths, err := page.WriteSite(c.Directory, s, page.Options{APIBaseURL: edgeURL})
	if err != nil {
		return err
	}
	for _, path := range paths {
		fmt.Println(path)
	}
	fmt.Printf("This page calls the buyer API at %s. Add its origin to that edge's SECKILL_CORS_ORIGINS.\n", edgeURL)
	return nil
}
