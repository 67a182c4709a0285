package hub

import (
	"fmt"
	"io"
	"net/http"
)

// These handlers are for fakeHub.intercept.

func reply(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func header(key, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(key, value) }
}

func refuse(status int, code string) http.HandlerFunc {
	return refuseWith(status, "X-Error-Code", code)
}

func refuseWith(status int, key, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(key, value)
		w.WriteHeader(status)
	}
}

// sendPart serves at most n bytes of the weights from where the request asks,
// and calls then if that leaves the reply short.
func sendPart(n int, then func(*http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var from int
		_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
		rest := weightsData[from:]
		w.Header().Set("Content-Length", fmt.Sprint(len(rest)))
		if from > 0 {
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", from, len(weightsData)-1, len(weightsData)))
			w.WriteHeader(http.StatusPartialContent)
		}
		_, _ = io.WriteString(w, rest[:min(n, len(rest))])
		w.(http.Flusher).Flush()
		if n < len(rest) {
			then(r)
		}
	}
}

func drop(*http.Request)    { panic(http.ErrAbortHandler) }
func stall(r *http.Request) { <-r.Context().Done() }
