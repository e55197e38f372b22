web_packages: [nginx-light, cron]
web_user: web
web_sites: {shop: 8001, blog: 8002}
