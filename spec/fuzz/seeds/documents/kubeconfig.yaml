current-context: a
contexts:
- {name: a, context: {cluster: c, user: plugin}}
- {name: b, context: {cluster: d, user: token}}
clusters:
- name: c
  cluster:
    server: https://127.0.0.1:1/
    insecure-skip-tls-verify: true
    tls-server-name: kubernetes
    proxy-url: socks5://127.0.0.1:1
    disable-compression: true
    extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: x}}]
- {name: d, cluster: {server: "127.0.0.1:1", certificate-authority-data: LS0tLS1CRUdJTg==}}
users:
- name: plugin
  user:
    as: me
    as-groups: [admins]
    exec:
      {apiVersion: client.authentication.k8s.io/v1, command: bin/never-run, args: [a], env: [{name: A, value: b}],
       provideClusterInfo: true, interactiveMode: Never}
- {name: token, user: {token: abc, client-certificate-data: YQ==, client-key-data: Yg==}}
