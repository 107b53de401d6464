package template

import (
	"crypto/sha256"
	"encoding/json"
	"time"
)

const (
	generationBytes = 16 << 20
	// entryBytes covers an entry's key, error and place in the map.
	entryBytes = 512
)

type digest [sha256.Size]byte

type result struct {
	value json.RawMessage
	err   error
	// expires is zero for a result that depends on nothing but the template and its variables.
	expires time.Time
}

// results is a cache bounded by size. What has not been used for a whole generation is dropped.
type results struct {
	young, old map[digest]result
	youngBytes int
}

func (c *results) get(key digest) (result, bool) {
	found, ok := c.young[key]
	if !ok {
		if found, ok = c.old[key]; ok {
			c.put(key, found)
		}
	}
	return found, ok && (found.expires.IsZero() || time.Now().Before(found.expires))
}

func (c *results) put(key digest, value result) {
	if c.young == nil || c.youngBytes > generationBytes {
		c.old, c.young, c.youngBytes = c.young, map[digest]result{}, 0
	}
	c.young[key] = value
	c.youngBytes += len(value.value) + entryBytes
}
