package awssim

import (
	"encoding/json"
	"fmt"
)

// tokenUse is what a client token was first used for.
type tokenUse struct {
	Request string
	ID      string
}

// replayed returns the resource that an earlier call with this token made, if EC2 still knows it.
func replayed[T stored](r *request, items table[T], token *string, input any) (item T, found bool, err error) {
	use, used := r.Tokens[tokenKey(token, input)]
	switch {
	case len(value(token)) > 64:
		return item, false, invalidValue("The client token is longer than 64 characters")
	case !used:
		return item, false, nil
	case use.Request != fingerprint(input):
		return item, false, refuse("IdempotentParameterMismatch", "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).")
	}
	item, found = items[use.ID]
	return item, found, nil
}

func (r *request) rememberToken(token *string, input any, id string) {
	if value(token) != "" {
		put(&r.Tokens, tokenKey(token, input), tokenUse{Request: fingerprint(input), ID: id})
	}
}

func tokenKey(token *string, input any) string { return fmt.Sprintf("%T/%s", input, value(token)) }

func fingerprint(input any) string {
	encoded, _ := json.Marshal(input) // The SDK's inputs are plain data.
	return digest(string(encoded))
}
