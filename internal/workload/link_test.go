package workload

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"
)

// An API server whose etcd member was removed holds every request, and its balancer keeps the connection open.
func TestReconnectLeavesAConnectionThatRequestsHangOn(t *testing.T) {
	peers := make(chan string, 2)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers <- r.RemoteAddr
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	link, err := dialNetwork(&rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		reply, err := (&http.Client{Transport: link}).Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		link.Reconnect()
	}
	if first, second := <-peers, <-peers; first == second {
		t.Errorf("both requests came from %s", first)
	}
}
