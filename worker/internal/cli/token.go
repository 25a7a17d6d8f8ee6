package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"seckill/worker/internal/domain/sale"
	"seckill/worker/internal/protocol/adminapi"
	"seckill/worker/internal/protocol/buyertoken"
)

func init() {
	registerCommand("token", groupSales, "Print a buyer token, or show why the edge rejects one.", &tokenCommand{})
}

const explainTimeout = 10 * time.Second

type tokenCommand struct {
	Buyer    string        `arg:"" optional:"" help:"The buyer's id: an account id or a phone number."`
	TTL      time.Duration `name:"ttl" default:"1h" help:"How long the token is valid."`
	Presales []string      `name:"presale" placeholder:"ID" help:"Make the buyer a member of these presales."`
	Explain  string        `placeholder:"TOKEN" help:"Check TOKEN against the edge instead."`

	BuyerSecret   string `env:"SECKILL_BUYER_SECRET" placeholder:"SECRET"`
	EdgeURL       string `name:"edge-url" env:"SECKILL_EDGE_URL" placeholder:"URL"`
	localSettings `embed:""`
}

func (*tokenCommand) Help() string {
	return `With --explain, exits with 1 if the edge rejects the token, and with 2 if the edge is unavailable.

Examples:

    curl -H "Authorization: Bearer $(seckill token alice)" http://127.0.0.1:8080/v1/sales/demo/result
    seckill token --ttl 24h +8613800138000
    seckill token alice --presale members
    seckill token --explain eyJhbGciOi...`
}

func (c *tokenCommand) Validate() error {
	if (c.Buyer == "") == (c.Explain == "") {
		return errors.New("give either a buyer or --explain TOKEN")
	}
	if c.TTL < time.Second {
		return fmt.Errorf("--ttl must be at least 1s, not %s", c.TTL)
	}
	if c.Explain != "" && len(c.Presales) > 0 {
		return errors.New("--presale cannot be combined with --explain")
	}
	for _, id := range c.Presales {
		if sale.ValidateID(id) != nil {
			return fmt.Errorf("--presale must be a presale's id, got %.80q", id)
		}
	}
	return nil
}

func (c *tokenCommand) Run(ctx context.Context) error {
	if c.Explain != "" {
		return c.explainToken(ctx)
	}
	secret, err := c.resolveSetting("SECKILL_BUYER_SECRET", c.BuyerSecret)
	if err != nil {
		return err
	}
	if err := checkSecret("SECKILL_BUYER_SECRET", secret); err != nil {
		return err
	}
	claims := map[string]any{}
	if len(c.Presales) > 0 {
		claims["presales"] = c.Presales
	}
	token, err := buyertoken.SignToken(secret, c.Buyer, time.Now().Add(c.TTL), claims)
	if err != nil {
		return err
	}
	_, err = fmt.Println(token)
	return err
}

// explainToken requests a result for a random sale ID. The edge checks the token first, so not_found means accepted.
func (c *tokenCommand) explainToken(ctx context.Context) error {
	edgeURL, err := c.resolveURL("SECKILL_EDGE_URL", c.EdgeURL)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, explainTimeout)
	defer cancel()
	resultURL := strings.TrimRight(edgeURL, "/") + "/v1/sales/" + rand.Text() + "/result"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, resultURL, http.NoBody)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(c.Explain)
	if scheme, remainder, _ := strings.Cut(token, " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(remainder)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return inconclusiveError{fmt.Errorf("call the edge: %w", err)}
	}
	defer response.Body.Close()
	switch problem := adminapi.ReadProblem(response); problem.Code {
	case "not_found":
		_, err := fmt.Println("The edge accepts the token.")
		return err
	case "unauthenticated", "blocked":
		return errors.New("the edge rejects the token: " + problem.Detail)
	default:
		return inconclusiveError{fmt.Errorf("call the edge: %w", problem)}
	}
}
