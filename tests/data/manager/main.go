// A manager that behaves as controller-runtime's does, with only the standard library so that it
// builds in seconds. It lists the resources in NEEDS, and serves its webhooks at WEBHOOK_ADDRESS.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

func read(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	return string(content)
}

func setting(name string) string {
	pattern := regexp.MustCompile(` ` + name + `: "?([^"\n]+)`)
	return pattern.FindStringSubmatch(read(os.Getenv("KUBECONFIG")))[1]
}

func call(method, path, body string) {
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM([]byte(read(setting("certificate-authority"))))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	request, _ := http.NewRequest(method, setting("server")+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+setting("token"))
	if _, err := client.Do(request); err != nil {
		log.Fatal(err)
	}
}

func allow(writer http.ResponseWriter, request *http.Request) {
	var review struct {
		Request struct{ UID string }
	}
	json.NewDecoder(request.Body).Decode(&review)
	writer.Header().Set("Content-Type", "application/json")
	json.NewEncoder(writer).Encode(map[string]any{
		"apiVersion": "admission.k8s.io/v1",
		"kind":       "AdmissionReview",
		"response":   map[string]any{"uid": review.Request.UID, "allowed": true},
	})
}

func main() {
	elects := flag.Bool("leader-elect", false, "")
	probes := flag.String("health-probe-bind-address", "127.0.0.1:0", "")
	flag.String("metrics-bind-address", "", "")
	flag.Parse()

	folder := filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs")
	certificate, key := filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key")
	read(certificate)
	if *elects {
		namespace := read("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
		lease := `{"metadata": {"name": "manager"}, "spec": {"holderIdentity": "manager"}}`
		call("POST", "/apis/coordination.k8s.io/v1/namespaces/"+namespace+"/leases", lease)
	}
	for _, path := range strings.Fields(os.Getenv("NEEDS")) {
		call("GET", path, "")
	}
	go func() {
		address := os.Getenv("WEBHOOK_ADDRESS")
		log.Fatal(http.ListenAndServeTLS(address, certificate, key, http.HandlerFunc(allow)))
	}()
	log.Fatal(http.ListenAndServe(*probes, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}
