"""From any format's products to articles and variants whose ids last."""
