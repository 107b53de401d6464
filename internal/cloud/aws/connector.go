// Package aws is the boundary to Amazon Web Services. It turns the SDK's replies into plain
// values and its errors into fault classes, keeps calls within AWS's rate limits, and shares
// reads between all the clusters of an account.
package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// idleLife is how long an unused connection is kept. Each rotation of a key leaves one behind.
const idleLife = time.Hour

// ErrNoRegion means that neither the caller nor the environment names a region.
var ErrNoRegion = fault.Permanentf("no AWS region is set; name one in the manifest, or set AWS_REGION")

// Connector hands out accounts. One serves a whole process.
type Connector struct {
	load    func(context.Context) (aws.Config, error)
	budgets *budgets

	mu          sync.Mutex
	connections map[connectionKey]*connection
}

type connectionKey struct{ identity, region string }

type connection struct {
	lastUsed time.Time // guarded by Connector.mu
	turn     turn
	account  *Account // guarded by turn
}

// NewConnector returns a connector whose settings and own credentials come from load.
// Nil means the SDK's default chain.
func NewConnector(load func(context.Context) (aws.Config, error)) *Connector {
	if load == nil {
		load = func(ctx context.Context) (aws.Config, error) { return config.LoadDefaultConfig(ctx) }
	}
	return &Connector{load: load, budgets: newBudgets(), connections: map[connectionKey]*connection{}}
}

// LiftBudgets is for a cloud that has no request limits.
func (c *Connector) LiftBudgets() { c.budgets.lifted.Store(true) }

// Connect returns the account that identity reaches in region. Equal arguments get the same
// account. An empty region means the one in the environment's AWS settings.
func (c *Connector) Connect(ctx context.Context, identity Identity, region string) (*Account, error) {
	conn := c.connection(connectionKey{identity.fingerprint(), region})
	if err := conn.turn.take(ctx); err != nil {
		return nil, err
	}
	defer conn.turn.release()
	if conn.account == nil {
		account, err := c.open(ctx, identity, region)
		if err != nil {
			return nil, err
		}
		conn.account = account
	}
	return conn.account, nil
}

func (c *Connector) connection(key connectionKey) *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn := c.connections[key]
	if conn == nil {
		maps.DeleteFunc(c.connections, func(_ connectionKey, old *connection) bool { return time.Since(old.lastUsed) > idleLife })
		conn = &connection{turn: newTurn()}
		c.connections[key] = conn
	}
	conn.lastUsed = time.Now()
	return conn
}

func (c *Connector) open(ctx context.Context, identity Identity, region string) (*Account, error) {
	cfg, err := c.load(ctx)
	if err != nil {
		return nil, fault.Permanentf("read the AWS settings: %w; check AWS_PROFILE and the files in ~/.aws", err)
	}
	if region != "" {
		cfg.Region = region
	}
	if cfg.Region == "" {
		return nil, ErrNoRegion
	}
	cfg.Retryer = newRetryer
	cfg.Credentials = identity.credentials(c.governed(cfg, ""))
	if cfg.Credentials == nil {
		return nil, fault.Permanentf("there are no AWS credentials; %s", credentialsAdvice)
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, credentialsError(err)
	}
	// Rate limits belong to the account, and several identities may lead to one.
	caller, err := sts.NewFromConfig(c.governed(cfg, "")).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return nil, fmt.Errorf("sign in to AWS: %w", Plain(err))
	}
	id := aws.ToString(caller.Account)
	return newAccount(c.governed(cfg, id), id, aws.ToString(caller.Arn)), nil
}

// governed returns cfg with the rules that every call follows.
func (c *Connector) governed(cfg aws.Config, accountID string) aws.Config {
	rules := callRules{budgets: c.budgets, account: accountID, region: cfg.Region}
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), rules.install)
	return cfg
}

// turn is a lock that may be held across a call, because waiting for it ends with a context.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) release() { <-t }
