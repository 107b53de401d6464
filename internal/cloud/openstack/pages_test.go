package openstack

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// serverPages answers in turn. A reply is ids, of which a full page has two, or a status for a deleted marker.
func serverPages(t *testing.T, replies []string) func(Query) (page, error) {
	return func(Query) (reply page, err error) {
		if len(replies) == 0 {
			t.Fatal("asked for one page too many")
		}
		text := replies[0]
		replies = replies[1:]
		if status, refused := map[string]int{"400": http.StatusBadRequest, "404": http.StatusNotFound}[text]; refused {
			return nil, fault.Mark(errors.New("marker not found"), classOf(status, ""))
		}
		ids, links := strings.Fields(text), "[]"
		if len(ids) == 2 {
			links = `[{"rel": "next", "href": "http://internal/servers?marker=` + ids[1] + `"}]`
		}
		servers := `[{"id": "` + strings.Join(ids, `"}, {"id": "`) + `"}]`
		return page{"servers": json.RawMessage(servers), "servers_links": json.RawMessage(links)}, nil
	}
}

func TestAListThatMovesBetweenPagesHasEachItemOnce(t *testing.T) {
	for name, replies := range map[string][]string{
		"a repeat":           {"c b", "b a", "a"},
		"a circle":           {"c b", "c b", "c b", "a"},
		"Nova's lost marker": {"c x", "400", "c b", "a"},
		"Neutron's":          {"c x", "404", "c b", "a"},
	} {
		servers, err := Servers.listPages(nil, serverPages(t, replies))
		var ids []string
		for _, server := range servers {
			ids = append(ids, server.ID)
		}
		if err != nil || !slices.Equal(ids, []string{"c", "b", "a"}) {
			t.Errorf("%s: got %v (%v)", name, ids, err)
		}
	}
}

func TestAListThatKeepsMovingIsRetriedLater(t *testing.T) {
	for _, second := range []string{"c b", "400", "404"} {
		_, err := Servers.listPages(nil, serverPages(t, slices.Repeat([]string{"c b", second}, listTries)))
		if err == nil || fault.IsPermanent(err) || fault.IsNotFound(err) {
			t.Errorf("%s: got %v, want a passing fault", second, err)
		}
	}
}

func TestALinkThatLeadsNowhereDoesNotEndAList(t *testing.T) {
	for _, link := range []string{`{"rel": "next"}`, `{"rel": "next", "href": "://"}`} {
		servers, err := Servers.listPages(nil, func(Query) (page, error) {
			return page{"servers": json.RawMessage(`[{"id": "a"}]`), "servers_links": json.RawMessage("[" + link + "]")}, nil
		})
		if err == nil {
			t.Errorf("%s: got %v as the whole list", link, servers)
		}
	}
}
