package intake

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/dchest/captcha"
	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
	"golang.org/x/text/unicode/norm"

	"seckill/worker/internal/platform/httpserver"
	"seckill/worker/internal/storage/mysqlstore"
)

const (
	challengeDigits = 6
	// These limits keep most of the MySQL connection pool available for orders.
	maxConcurrentChallenges, maxConcurrentVerifications = 3, 3
	// One image or audio file is rendered at a time for every coresPerRenderer cores.
	coresPerRenderer = 4
	// A request that is queued for captchaQueueTimeout fails with "overloaded", and does not count as an attempt.
	captchaQueueTimeout = 500 * time.Millisecond
)

type captchaService struct {
	database        *mysqlstore.Database
	renderSemaphore chan struct{}
}

// captchaRequest is sent by an edge, which has authenticated the buyer.
type captchaRequest struct {
	mysqlstore.Challenge
	Solution string `json:"answer"`
	Language string `json:"language"`
	// Reuse requests the buyer's open challenge, if there is one, instead of a new one.
	Reuse bool `json:"reuse"`
}

func (in *intake) registerCaptchaRoutes(routes *router.Router) {
	service := captchaService{in.Database, make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/coresPerRenderer))}
	challengeSemaphore := make(chan struct{}, maxConcurrentChallenges)
	verifySemaphore := make(chan struct{}, maxConcurrentVerifications)
	routes.POST("/v1/captcha/picture", newCaptchaHandler(challengeSemaphore, service.getImage))
	routes.POST("/v1/captcha/sound", newCaptchaHandler(challengeSemaphore, service.getAudio))
	routes.POST("/v1/captcha/answer", newCaptchaHandler(verifySemaphore, service.verifySolution))
}

type captchaHandler func(context.Context, captchaRequest) (map[string]any, error)

func newCaptchaHandler(semaphore chan struct{}, handler captchaHandler) fasthttp.RequestHandler {
	return httpserver.AdaptHandler(func(ctx context.Context, httpCtx *fasthttp.RequestCtx) error {
		var request captchaRequest
		if err := httpserver.DecodeBody(httpCtx, &request); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		select {
		case semaphore <- struct{}{}:
			defer func() { <-semaphore }()
		case <-time.After(captchaQueueTimeout):
			httpserver.WriteProblem(httpCtx, "overloaded", "too many concurrent captcha requests")
			return nil
		}
		response, err := handler(ctx, request)
		if err == nil {
			httpserver.WriteJSON(httpCtx, fasthttp.StatusOK, response)
		}
		return err
	})
}

// renderMedia needs no timeout: at most maxConcurrentChallenges requests wait for renderSemaphore.
func (s captchaService) renderMedia(generateMedia func() io.WriterTo) ([]byte, error) {
	s.renderSemaphore <- struct{}{}
	defer func() { <-s.renderSemaphore }()
	var buffer bytes.Buffer
	_, err := generateMedia().WriteTo(&buffer)
	return buffer.Bytes(), err
}

// shiftDigits converts between the captcha library's digit values (0 to 9) and the ASCII digits stored in MySQL.
func shiftDigits(digits []byte, offset int) []byte {
	return bytes.Map(func(digit rune) rune { return digit + rune(offset) }, digits)
}

func (s captchaService) getImage(ctx context.Context, request captchaRequest) (map[string]any, error) {
	if request.Reuse {
		id, digits, err := s.database.Challenges.FindOpenChallenge(ctx, request.Sale, request.Buyer)
		if err != nil {
			return nil, err
		}
		if id != "" {
			return s.renderImage(id, shiftDigits([]byte(digits), -'0'))
		}
	}
	digits := captcha.RandomDigits(challengeDigits)
	request.ID = rand.Text()
	retryAfter, err := s.database.Challenges.PutChallenge(ctx, request.Challenge, string(shiftDigits(digits, '0')))
	if err != nil || retryAfter > 0 {
		return map[string]any{"wait_seconds": math.Ceil(retryAfter.Seconds())}, err
	}
	return s.renderImage(request.ID, digits)
}

// renderImage is deterministic for an id within one process, so a reload yields no second distortion of the digits.
func (s captchaService) renderImage(id string, digits []byte) (map[string]any, error) {
	png, err := s.renderMedia(func() io.WriterTo {
		return captcha.NewImage(id, digits, captcha.StdWidth, captcha.StdHeight)
	})
	return map[string]any{"id": id, "digits": challengeDigits, "png": png}, err
}

func (s captchaService) getAudio(ctx context.Context, request captchaRequest) (map[string]any, error) {
	digits, err := s.database.Challenges.GetAudioDigits(ctx, request.Challenge)
	if err != nil {
		return nil, err
	}
	wav, err := s.renderMedia(func() io.WriterTo {
		return captcha.NewAudio(request.ID, shiftDigits([]byte(digits), -'0'), request.Language)
	})
	return map[string]any{"wav": wav}, err
}

func (s captchaService) verifySolution(ctx context.Context, request captchaRequest) (map[string]any, error) {
	digits, err := s.database.Challenges.ConsumeChallenge(ctx, request.Challenge)
	// Chinese input methods may produce full-width digits, and buyers may separate digits with spaces.
	solution := strings.Join(strings.Fields(norm.NFKC.String(request.Solution)), "")
	return map[string]any{"solved": solution != "" && solution == digits}, err
}
