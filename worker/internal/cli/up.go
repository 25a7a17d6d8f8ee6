package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	"seckill/worker/internal/tool/demo"
	"seckill/worker/internal/tool/localstack"
)

func init() {
	registerCommand("up", groupRun, "Run every role, with private servers, in the foreground.", &upCommand{})
}

type upCommand struct {
	Directory string `name:"dir" default:".seckill" type:"path" help:"Directory for data, logs and secrets."`
	Port      int    `default:"8080" help:"${up_port_help}"`
	Demo      bool   `help:"Add a demo sale, and a mock shop that signs in anyone."`
}

func (*upCommand) Help() string {
	return `Starts Redis, RabbitMQ and MySQL on loopback, unless SECKILL_REDIS_URL, SECKILL_AMQP_URL or
SECKILL_MYSQL_DSN names an existing one. Other SECKILL_* variables are passed to the roles. When all
processes are ready, DIR/env holds the addresses and secrets.

Examples:

    seckill up --demo
    SECKILL_EDGE_LISTEN=:8080 seckill up --dir /var/lib/seckill`
}

func (c *upCommand) Validate() error {
	if c.Port < 0 || c.Port > localstack.MaxPort {
		return fmt.Errorf("--port must be from 0 to %d, not %d", localstack.MaxPort, c.Port)
	}
	return nil
}

func (c *upCommand) Run(ctx context.Context) error {
	stack, err := localstack.Open(c.Directory, c.Port, localstack.ReadEnvironment())
	if err != nil {
		return err
	}
	// The shop stops after the stack, whose consumer may still be sending it webhooks.
	shopCtx, closeShop := context.WithCancel(context.WithoutCancel(ctx))
	defer closeShop()
	group, groupCtx := errgroup.WithContext(ctx)
	var shop demo.Config
	if c.Demo {
		shop, err = attachDemoShop(stack)
		if err != nil {
			stack.Close()
			return err
		}
		group.Go(func() error { return demo.Run(shopCtx, shop) })
	}
	group.Go(func() error {
		defer closeShop()
		defer stack.Close()
		if err := c.startStack(groupCtx, stack, shop); err != nil && groupCtx.Err() == nil {
			return err
		}
		<-groupCtx.Done()
		fmt.Println("Stopping.")
		return nil
	})
	return group.Wait()
}

func (c *upCommand) startStack(ctx context.Context, stack *localstack.Stack, shop demo.Config) error {
	fmt.Printf("Starting; the logs are in %s\n", stack.GetLogDirectory())
	for _, setting := range stack.ExternalServers {
		fmt.Printf("Using the server in %s; unset it for a private one.\n", setting)
	}
	if err := stack.Start(ctx); err != nil {
		return err
	}
	var pageURL string
	if c.Demo {
		var err error
		pageURL, err = demo.SeedSales(ctx, shop)
		if err != nil {
			return err
		}
		if err := stack.WaitForPage(ctx, pageURL); err != nil {
			return err
		}
	}
	envPath, err := stack.WriteEnvFile()
	if err != nil {
		return err
	}
	// A single write, so that a script that waits for the first line can read the others immediately.
	bufferedStdout := bufio.NewWriter(os.Stdout)
	writer := tabwriter.NewWriter(bufferedStdout, 0, 0, 2, ' ', 0)
	adminURL := stack.Settings["SECKILL_ADMIN_URL"]
	fmt.Fprint(writer, "Seckill is ready. Ctrl-C stops it.\n\n")
	fmt.Fprintf(writer, "  Edge\t%s\n", stack.Settings["SECKILL_EDGE_URL"])
	fmt.Fprintf(writer, "  Admin API\t%s\n", adminURL)
	fmt.Fprintf(writer, "  Console\t%s/console/ (its token is in the settings)\n", adminURL)
	fmt.Fprintf(writer, "  Settings\t%s\n", envPath)
	if c.Demo {
		fmt.Fprintf(writer, "\nOpen the demo sale: %s\n", pageURL)
		fmt.Fprintf(writer, "Or try carts and a presale: %s\n", shop.GetConventionPageURL())
	}
	return cmp.Or(writer.Flush(), bufferedStdout.Flush())
}

// attachDemoShop opens the demo shop's listener, and makes it the webhook endpoint unless SECKILL_WEBHOOK_URL is set.
func attachDemoShop(stack *localstack.Stack) (demo.Config, error) {
	listener, err := stack.ListenShop()
	if err != nil {
		return demo.Config{}, err
	}
	settings := stack.Settings
	shop := demo.Config{
		Listener:      listener,
		PublicURL:     localstack.FormatURL(listener.Addr().String()),
		EdgeURL:       settings["SECKILL_EDGE_URL"],
		AdminURL:      settings["SECKILL_ADMIN_URL"],
		AdminToken:    settings["SECKILL_ADMIN_TOKEN"],
		BuyerSecret:   settings["SECKILL_BUYER_SECRET"],
		WebhookSecret: cmp.Or(settings["SECKILL_WEBHOOK_SECRET"], stack.WebhookSecret),
	}
	if settings["SECKILL_WEBHOOK_URL"] == "" {
		settings["SECKILL_WEBHOOK_URL"] = shop.PublicURL + "/webhook"
		settings["SECKILL_WEBHOOK_SECRET"] = shop.WebhookSecret
	}
	return shop, nil
}
